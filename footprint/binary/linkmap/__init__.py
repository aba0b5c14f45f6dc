"""Link maps of GNU ld and lld."""
