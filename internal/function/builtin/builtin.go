// Package builtin registers every family of functions. Import it for that effect.
package builtin
