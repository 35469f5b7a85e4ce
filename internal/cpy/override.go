package cpy

// #include "cpy.h"
import "C"

// Role is how Python reaches an entry. gotensor._tensor.overriding has the same numbers.
type Role int

// The roles.
const (
	Called Role = iota
	Getter
	Setter
)

// AllowOverride lets a __torch_function__ take over the calls of an entry, which is the attribute name of
// owner. With byModesOnly, the arguments' own overrides don't count.
func AllowOverride(entry int, owner *Object, name string, role Role, byModesOnly bool) {
	C.gt_allow_override(C.int(entry), owner.Keep().c(), permanent(name), C.int(role), flag(byModesOnly))
}

// DefineOverriding gives a module the functions that read and set a thread's overrides. They are plain C,
// since every function that is written in Python asks one of them first.
func DefineOverriding(module *Object) { check(C.gt_define_overriding(module.c())) }
