"""The attributes of Munro, Ler and Patrick (2003)."""
