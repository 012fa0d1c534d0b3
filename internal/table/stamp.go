package table

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/storage/foundation"
)

// Disk is what a Foundation node has.
type Disk struct {
	foundation.Node
	Files []foundation.FileID
	stamp foundation.Stamp
}

// Examine lists a disk.
func Examine(ctx context.Context, node foundation.Node) (d Disk, err error) {
	d.Node = node
	if d.stamp, err = node.Stamp(ctx); err == nil {
		d.Files, err = node.List(ctx)
	}
	return d, err
}

// check refuses metadata that does not describe the disk's files, since the collector would take
// them for garbage. The metadata must have been read after the disk.
func (d Disk) check(allowed foundation.Stamp, source string) error {
	var fault string
	switch {
	case d.stamp.Cluster == "" && len(d.Files) == 0:
		return nil
	case allowed.Cluster == "":
		fault = "is missing"
	case d.stamp.Cluster == "":
		fault = "cannot be matched to the data files, whose stamp.json is missing"
	case d.stamp.Cluster != allowed.Cluster:
		fault = "belongs to another cluster than the data files"
	case d.stamp.Version > allowed.Version:
		fault = "is older than the data files"
	default:
		return nil
	}
	return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "node %q: the metadata in %q %s", d.Name(), source, fault).
		WithHint("Nothing was deleted. Restore the metadata and the data files from the same copy.")
}

// Describes fails unless the verdict's metadata goes with a disk, which was examined before it.
func (v *Verdict) Describes(d Disk) error {
	s := v.survey.store
	return d.check(foundation.Stamp{Cluster: s.catalog.Cluster(), Version: v.Snapshot.Node(d.Name()).Stamped}, s.source)
}

// Stamp records how far the metadata has come on disks that it is known to describe. It passes
// over those that it stamped before, if no table's rows have changed since.
func (s *Store) Stamp(ctx context.Context, disks ...foundation.Node) error {
	snapshot := s.catalog.Snapshot()
	var stale []foundation.Node
	for _, disk := range disks {
		if last, ok := s.stamped.get(disk.Name()); !ok || !last.SameRows(snapshot) {
			stale = append(stale, disk)
		}
	}
	if len(stale) == 0 {
		return nil
	}
	if err := s.catalog.Commit(ctx, func(e *catalog.Edit) error {
		for _, disk := range stale {
			e.AllowStamp(disk.Name(), snapshot.Version())
		}
		return nil
	}); err != nil {
		return err
	}
	var writes errgroup.Group
	for _, disk := range stale {
		writes.Go(func() error {
			err := disk.SetStamp(ctx, foundation.Stamp{Cluster: s.catalog.Cluster(), Version: snapshot.Version()})
			if err == nil {
				s.stamped.set(disk.Name(), snapshot)
			}
			return err
		})
	}
	return writes.Wait()
}
