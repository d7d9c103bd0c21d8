"""Documents, tokenisation, Unicode properties and languages."""
