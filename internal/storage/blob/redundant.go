package blob

import "context"

// Redundant is a file whose bytes can be had in several ways. Only the caller can tell whether
// they are right, so it is the caller that is run again.
type Redundant interface {
	// Try gives read one way after another, the cheapest first, until it succeeds.
	Try(ctx context.Context, read func(Reader) error) error
}

// Only is a file that can be read in one way.
func Only(file Reader) Redundant { return only{file} }

type only struct{ file Reader }

func (o only) Try(_ context.Context, read func(Reader) error) error { return read(o.file) }
