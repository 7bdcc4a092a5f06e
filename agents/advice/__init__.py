"""The advice loop: interpret the chat, keep a ledger of evidence, plan, and advise the seat alone."""
