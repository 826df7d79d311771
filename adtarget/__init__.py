"""Ad targeting on a wide-column store.

The public interface is the HTTP API, the commands and the tables. These modules are private.
"""
