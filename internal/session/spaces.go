package session

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/sql/bind"
	"github.com/basalt/basalt/internal/sqlerr"
)

func (p *Portal) space(name string, location int) (catalog.Space, error) {
	space, ok := p.snapshot.Catalog().Space(name)
	if !ok {
		return space, sqlerr.New(sqlerr.UndefinedObject, "storage space %q does not exist", name).At(location)
	}
	return space, nil
}

// spaceOptions reads a storage space's WITH clause, as a change to it.
func spaceOptions(c *bind.Command) (func(*catalog.StorageSpace), error) {
	if err := c.Accept("width", "parity_width", "segment_size"); err != nil {
		return nil, err
	}
	values := map[string]int64{}
	for _, option := range c.Given {
		var err error
		if option.Name == "segment_size" {
			values[option.Name], err = catalog.ParseSegmentSize(option.Value)
		} else if values[option.Name], err = strconv.ParseInt(strings.TrimSpace(option.Value), 10, 32); err != nil {
			err = invalidValue("%s must be an integer, at most %d: %q", option.Name, catalog.MaxWidth, option.Value)
		}
		if err != nil {
			return nil, sqlerr.From(err).At(option.Location)
		}
	}
	return func(s *catalog.StorageSpace) {
		for name, value := range values {
			switch name {
			case "width":
				s.Width = int(value)
			case "parity_width":
				s.ParityWidth = int(value)
			default:
				s.SegmentBytes = value
			}
		}
	}, nil
}

func require(c *bind.Command, names ...string) error {
	for _, name := range names {
		if _, ok := c.Option(name); !ok {
			return invalidValue("%s needs the parameter %s", c.Tag, name)
		}
	}
	return nil
}

func (p *Portal) createSpace(c *bind.Command) error {
	set, err := spaceOptions(c)
	// Parity has no default: none would be unsafe, and any other a surprise.
	if err := cmp.Or(err, require(c, "width", "parity_width")); err != nil {
		return err
	}
	space := &catalog.StorageSpace{Name: c.Name.Text}
	set(space)
	err = p.snapshot.Alter(func(e *catalog.Edit) error { return e.CreateSpace(space) })
	return p.session.failOrSkip(err, c.Conditional && sqlerr.Is(err, sqlerr.DuplicateObject))
}

func (p *Portal) alterSpace(c *bind.Command) error {
	set, err := spaceOptions(c)
	if err != nil {
		return err
	}
	if len(c.Given) == 0 {
		return sqlerr.New(sqlerr.SyntaxError, "ALTER STORAGESPACE needs SET (parameter = value)")
	}
	space, err := p.space(c.Name.Text, c.Name.Location)
	if err != nil {
		return p.session.failOrSkip(err, c.Conditional)
	}
	foundations := p.session.engine.foundations()
	return p.snapshot.Alter(func(e *catalog.Edit) error { return e.AlterSpace(space.ID, foundations, set) })
}

func (p *Portal) dropSpace(c *bind.Command) error {
	space, err := p.space(c.Name.Text, c.Name.Location)
	if err != nil {
		return p.session.failOrSkip(err, c.Conditional)
	}
	return p.snapshot.Alter(func(e *catalog.Edit) error { return e.DropSpace(space.ID) })
}

// place gives a new table its storage space, and the segment size that the space suggests.
func (p *Portal) place(table *catalog.Relation) error {
	name := p.config.text["default_storagespace"]
	i := slices.IndexFunc(table.Options.Given, func(o catalog.Option) bool { return o.Name == catalog.SpaceOption })
	if i >= 0 {
		name = table.Options.Given[i].Value
	}
	space, err := p.space(name, -1)
	if err != nil && i < 0 {
		return sqlerr.From(err).WithDetail("The setting default_storagespace names it.")
	}
	table.SpaceID, table.Options.SegmentBytes = space.ID, cmp.Or(table.Options.SegmentBytes, space.SegmentBytes)
	return err
}

// awaitMove waits while compaction moves a table's rows to its new space, unless the statement is
// part of a larger transaction. Reads and writes go on meanwhile.
func (p *Portal) awaitMove(table *catalog.Relation) error {
	s := p.session
	if s.txn.used || p.inBlock() {
		return nil
	}
	if err := p.commitAndGoOn(); err != nil {
		return err
	}
	// The change is committed, so whatever stops the wait does not fail the statement.
	if err := s.engine.Maintainer.Vacuum(p.ctx, table.ID); err != nil {
		s.notify(warning, sqlerr.New(sqlerr.Warning, "the rows of table %q will be moved in the background", table.Name).WithDetail("%s", err))
	}
	return nil
}

// sizeUnits go from the largest down.
var sizeUnits = []string{"TB", "GB", "MB", "kB", "B"}

// spellSize writes a size exactly, in the largest unit that can.
func spellSize(bytes int64) string {
	unit := len(sizeUnits) - 1
	for ; unit > 0 && bytes != 0 && bytes%humanize.KiByte == 0; unit-- {
		bytes /= humanize.KiByte
	}
	return strconv.FormatInt(bytes, 10) + sizeUnits[unit]
}
