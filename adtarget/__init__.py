"""Ad targeting on a wide-column store.

The public interface is the HTTP API, the commands, the tables and `adtarget.client`. The other
modules are private.
"""
