package catalog

// Change edits a snapshot. It may run many times and on any goroutine: on each snapshot that its
// transaction takes, and at each try to commit. If it fails, none of its edits count.
type Change func(*Edit) error

// Edit is a snapshot in the making.
type Edit struct {
	Snapshot
	newID func() (ID, error)
	// written lists the objects and parts that changed, oldest first.
	written []written
}

// written is the new value of a record, or nil if it was deleted.
type written struct {
	key   string
	value any
}

func (e *Edit) putObject(o object) {
	id, name := o.identify()
	e.unindex(*id)
	e.objects, e.names = e.objects.Set(*id, o), e.names.Set(name, o)
	if view, ok := o.(*Relation); ok {
		for _, used := range view.Sources {
			e.dependents = e.dependents.Set(dependencyOf(used.ID, *id), struct{}{})
		}
	}
	for _, name := range indexNames(o) {
		e.names = e.names.Set(name, o)
	}
	e.written = append(e.written, written{objectKey(o), o})
}

func (e *Edit) deleteObject(o object) {
	id, _ := o.identify()
	for part := range e.Contents(*id).Parts() {
		e.setPart(*id, part.Position, nil)
	}
	e.unindex(*id)
	e.objects = e.objects.Delete(*id)
	e.written = append(e.written, written{objectKey(o), nil})
}

func (e *Edit) unindex(id ID) {
	old, ok := e.objects.Get(id)
	if !ok {
		return
	}
	// In a commit that is replayed, the name may have passed to another object already.
	_, name := old.identify()
	for _, name := range append(indexNames(old), name) {
		if named, _ := e.names.Get(name); named == old {
			e.names = e.names.Delete(name)
		}
	}
	if view, ok := old.(*Relation); ok {
		for _, used := range view.Sources {
			e.dependents = e.dependents.Delete(dependencyOf(used.ID, id))
		}
	}
}

// setPart puts a part, or nothing if it is nil, at a position of a table.
func (e *Edit) setPart(table ID, position Position, part *Part) {
	after := e.Contents(table).with(position, part)
	if after.parts.Len() == 0 {
		e.contents = e.contents.Delete(table)
	} else {
		e.contents = e.contents.Set(table, after)
	}
	change := written{key: partKey(table, position)}
	if part != nil {
		change.value = part
	}
	e.written = append(e.written, change)
}
