"""Ask a language model about texts. Nothing here reads or writes a store; start at `clients.open_client`."""
