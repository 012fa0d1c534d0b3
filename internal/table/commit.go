package table

import "github.com/basalt/basalt/internal/catalog"

// commit is what a transaction asks for.
type commit struct {
	// node holds the lots, and the logs of the pages.
	node    string
	lots    []lot
	claims  []catalog.Claim
	changes []catalog.Change
	appends []addition

	// These are for the page log. With seal, the commit only asks for the logs to be sealed.
	seal bool
	err  error
	done chan error
}

// addition is a group or a page for the end of a table.
type addition struct {
	table *catalog.Relation
	group *catalog.Group

	space   catalog.Space
	encoded []byte
	page    catalog.Page
}

func (c *commit) apply(e *catalog.Edit) (err error) {
	epoch := e.Node(c.node).Epoch
	for _, l := range c.lots {
		if l.Epoch != epoch {
			return catalog.ErrFenced
		}
	}
	if err := release(e, c.claims); err != nil {
		return err
	}
	for _, change := range c.changes {
		if err := change(e); err != nil {
			return err
		}
	}
	for _, a := range c.appends {
		switch {
		case a.group != nil:
			err = e.AppendGroup(a.table, a.group)
		case a.page.Log.Epoch != epoch:
			err = catalog.ErrFenced
		default:
			err = e.AppendPage(a.table, a.page)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *commit) finish(err error) { c.done <- err }
