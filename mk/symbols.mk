# Nettle, which libarchive already depends on, gives MD5. libdebuginfod is opened only on request.
LIBRARIES += -lnettle -ldl
