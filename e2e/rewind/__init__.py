"""Taking files and conversation back."""
