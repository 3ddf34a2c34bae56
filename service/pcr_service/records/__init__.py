"""What is stored about models, datasets, aliases and jobs. Most is sent to clients as it is.

Stored records outlive the code that wrote them, so a field that is added here needs a default.
"""
