package catalog

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/basalt/basalt/internal/sqlerr"
)

const (
	// format is the version of the records.
	format = 1
	// maxRecordBytes keeps any one record inside an etcd transaction.
	maxRecordBytes = 1 << 20

	headKey     = "head"
	partPrefix  = "part/"
	stagePrefix = "stage/"
)

// head is the record that every write compares and replaces. No two writes have the same head.
type head struct {
	Format  int
	Cluster string
	// Version grows with every write, and Epoch each time that a process takes the catalog over.
	Version uint64
	Epoch   uint32
	// Writer is random for each process, so that two which race for an epoch can tell who won.
	Writer    uint32
	LastID    uint32
	LastBlock BlockID
	// Digest is the sum of the checksums of the objects and parts, so that one which is lost, or
	// is older than the head, is noticed.
	Digest uint64
	// Staged counts the stage records of a commit that has not yet been copied to its own keys.
	Staged int `json:",omitempty"`
	// Fence marks a write whose only purpose is to keep a late one from landing.
	Fence bool `json:",omitempty"`
}

func objectKey(o object) string {
	id, name := o.identify()
	return string(name.kind) + "/" + strconv.FormatUint(uint64(*id), 10)
}

func partKey(table ID, position Position) string {
	return partPrefix + strconv.FormatUint(uint64(table), 10) + "/" + string(position)
}

func stageKey(i int) string { return stagePrefix + strconv.Itoa(i) }

// encode returns a record's JSON, followed by a checksum of that and of its key.
func encode(key string, value any) []byte {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err) // Records are plain data.
	}
	return binary.LittleEndian.AppendUint64(data, xxh3.HashSeed(data, xxh3.HashString(key)))
}

// checksumOf returns the checksum that ends a record, or zero for none.
func checksumOf(record []byte) uint64 {
	if len(record) < 8 {
		return 0
	}
	return binary.LittleEndian.Uint64(record[len(record)-8:])
}

func decode(key string, record []byte, value any) error {
	end := len(record) - 8
	if end < 0 || checksumOf(record) != xxh3.HashSeed(record[:end], xxh3.HashString(key)) {
		return fmt.Errorf("record %q is missing or fails its checksum", key)
	}
	return json.Unmarshal(record[:end], value)
}

// encodeWrites keeps the last write of each key.
func encodeWrites(all []written) (writes []Write) {
	seen := make(map[string]bool)
	for i := len(all) - 1; i >= 0; i-- {
		if w := all[i]; !seen[w.key] {
			seen[w.key] = true
			writes = append(writes, Write{Key: w.key})
			if w.value != nil {
				writes[len(writes)-1].Value = encode(w.key, w.value)
			}
		}
	}
	return writes
}

// stored is the state of a Backend, decoded.
type stored struct {
	head     head
	rawHead  []byte // nil in a new backend
	snapshot Snapshot
	// checksums has the terms of the head's digest, by key.
	checksums map[string]uint64
	// unfinished is the rest of a staged commit, and leftovers deletes the stage records.
	unfinished, leftovers []Write
}

func decodeAll(records map[string][]byte, source string) (stored, error) {
	s := stored{rawHead: records[headKey], snapshot: emptySnapshot(), checksums: map[string]uint64{}}
	if len(records) == 0 {
		return s, nil
	}
	err := decode(headKey, s.rawHead, &s.head)
	if err == nil && s.head.Format != format {
		return s, sqlerr.New(sqlerr.FeatureNotSupported, "the metadata in %q has format %d, and this version reads format %d", source, s.head.Format, format)
	}
	if err == nil {
		err = s.unstage(records)
	}
	if err == nil {
		err = s.build(records)
	}
	if err != nil {
		return s, sqlerr.New(sqlerr.DataCorrupted, "the metadata in %q is damaged: %w", source, err)
	}
	return s, nil
}

// unstage applies a committed stage to records.
func (s *stored) unstage(records map[string][]byte) error {
	if s.head.Staged == 0 {
		return nil
	}
	var staged []byte
	for i := range s.head.Staged {
		staged = append(staged, records[stageKey(i)]...)
	}
	if err := decode(stagePrefix, staged, &s.unfinished); err != nil {
		return err
	}
	for _, w := range s.unfinished {
		w.apply(records)
	}
	return nil
}

func (s *stored) build(records map[string][]byte) error {
	e, digest := Edit{Snapshot: s.snapshot}, uint64(0)
	for key, record := range records {
		var o object
		switch prefix, _, _ := strings.Cut(key, "/"); prefix {
		case string(kindDatabase):
			o = new(Database)
		case string(kindSchema):
			o = new(Schema)
		case string(kindRelation):
			o = new(Relation)
		case string(kindUser):
			o = new(User)
		case string(kindSpace):
			o = new(StorageSpace)
		case string(kindCluster):
			o = new(Cluster)
		}
		switch {
		case o != nil:
			if err := decode(key, record, o); err != nil {
				return err
			}
			e.putObject(o)
		case strings.HasPrefix(key, partPrefix):
			part := new(Part)
			if err := decode(key, record, part); err != nil {
				return err
			}
			e.setPart(part.Table, part.Position, part)
		case strings.HasPrefix(key, stagePrefix):
			s.leftovers = append(s.leftovers, Write{Key: key})
			continue
		default:
			continue
		}
		s.checksums[key] = checksumOf(record)
		digest += checksumOf(record)
	}
	if digest != s.head.Digest {
		return errors.New("a record is missing or out of date")
	}
	s.snapshot = e.Snapshot
	s.snapshot.version, s.snapshot.block = s.head.Version, s.head.LastBlock
	return nil
}
