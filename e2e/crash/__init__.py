"""The kill loop: `user` makes the load, `fleet` kills, `journal` remembers, and `audit` judges."""
