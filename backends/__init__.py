"""Code generators. Each is optional, and is imported only when it is chosen."""
