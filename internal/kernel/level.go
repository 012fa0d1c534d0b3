package kernel

import (
	"log/slog"
	"os"
	"slices"

	"golang.org/x/sys/cpu"
)

//go:generate go run -C gen .

// The instruction sets, each of which implies those before it.
const (
	levelPortable = iota
	levelAVX2
	levelAVX512
)

var levelNames = []string{"off", "avx2", "avx512"}

// level is the instruction set in use. Only tests change it after start-up.
var level int

func init() {
	limit := levelAVX512
	if name := os.Getenv("BASALT_SIMD"); name != "" {
		if limit = slices.Index(levelNames, name); limit < 0 {
			slog.Warn("ignoring BASALT_SIMD, which must be avx512, avx2 or off", "value", name)
			limit = levelAVX512
		}
	}
	setLevel(min(limit, bestLevel()))
}

// Level names the instruction set in use: avx512, avx2 or off. It is the best that the processor
// has, unless the environment variable BASALT_SIMD names a lower one.
func Level() string { return levelNames[level] }

func bestLevel() int {
	x := &cpu.X86
	switch {
	case !x.HasAVX2 || !x.HasBMI1 || !x.HasBMI2 || !x.HasPOPCNT:
		return levelPortable
	case x.HasAVX512F && x.HasAVX512BW && x.HasAVX512VL && x.HasAVX512DQ &&
		x.HasAVX512VBMI && x.HasAVX512VBMI2 && x.HasAVX512VPOPCNTDQ:
		return levelAVX512
	}
	return levelAVX2
}

func setLevel(l int) {
	level = l
	makePlans()
}
