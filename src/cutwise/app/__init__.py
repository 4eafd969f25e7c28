"""The product in a browser. A screen's settings are in its address, and become the request that the command builds."""
