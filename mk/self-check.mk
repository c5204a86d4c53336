# The sample sources that the assembler includes.
$(BUILD)/data/samples/sources.o: data/samples/cpu/matrix.c $(wildcard data/samples/matrix/*.cu*)
