# The compiler's dependency list does not name what the assembler includes.
$(BUILD)/data/samples/demo.o: data/samples/matrix-full.ncu-rep.xz
