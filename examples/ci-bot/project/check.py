from src.cart import total

assert total([2, 3]) == 5, "The total is wrong."
