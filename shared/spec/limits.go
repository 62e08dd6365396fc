package spec

import "github.com/weir-etl/weir/shared/spec/decode"

// MaxForEach is the most copies that for_each makes of a step.
const MaxForEach = 1000

// MaxName is the most characters of a name.
const MaxName = 64

// The limits that docs/definitions.md states.
const (
	maxFileBytes = 8 << 20
	maxFiles     = 10_000
	// maxProjectBytes bounds the files together, and again the steps' text with tasks and files copied in.
	maxProjectBytes = decode.MaxBytes
	maxSteps        = 10_000
	maxRetries      = 100
	// maxNeededCycles bounds the cycles of one other group that a run needs.
	maxNeededCycles = 1000
)
