"""`mbner review`: the answers, the background learning, the HTTP API and the page."""
