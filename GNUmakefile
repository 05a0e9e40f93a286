# Lets "make bench" and the like work from the top of a checkout, whose build is in build/.
ifneq ($(wildcard Makefile),)
include Makefile
else
.PHONY: all
all:
	@tools/build
GNUmakefile: ;
%: all
	@$(MAKE) --no-print-directory -C build $@
endif
