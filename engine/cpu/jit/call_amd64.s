//go:build !noasm

#include "textflag.h"

// func call(r Routine, frame *Frame)
TEXT ·call(SB), NOSPLIT, $8-16
	MOVQ r+0(FP), AX
	MOVQ frame+8(FP), DI
	CALL AX
	RET
