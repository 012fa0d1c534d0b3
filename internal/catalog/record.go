package catalog

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"
)

const (
	// format is the version of the records.
	format = 1
	// maxRecordBytes keeps any one record inside an etcd transaction.
	maxRecordBytes = 1 << 20

	partPrefix  = "part/"
	nodePrefix  = "node/"
	stagePrefix = "stage/"

	// The tail of the keys sorts in this order, so that one read of a range brings a node the
	// commits that it lacks, the head, and the nodes that wait to commit.
	tailPrefix    = "~"
	commitPrefix  = tailPrefix + "commit/"
	headKey       = tailPrefix + "head"
	waitingPrefix = tailPrefix + "waiting/"
)

// head is the record that every write compares and replaces. No two writes have the same head.
type head struct {
	Format  int
	Cluster string
	// Version grows by one with every write.
	Version uint64
	// Writer is the random number of the process that wrote the head.
	Writer uint64
	Counters
	// Digest is the sum of the checksums of the objects, parts and nodes, so that one which is
	// lost, or is older than the head, is noticed.
	Digest uint64
	// Pieces counts the stage records. If Staged, they spell a commit, of whose writes the first
	// Copied have reached their own keys.
	Pieces int  `json:",omitempty"`
	Staged bool `json:",omitempty"`
	Copied int  `json:",omitempty"`
	// Fence marks a write whose only purpose is to keep a late one from landing.
	Fence bool `json:",omitempty"`
}

// Counters are the last numbers that were given out.
type Counters struct {
	LastID    ID
	LastBlock BlockID
	LastEpoch uint32
}

// entry tells the other nodes what one write of the head did.
type entry struct {
	Head []byte
	// Previous is the checksum of the head before.
	Previous uint64
	// Writes is the commit, if the write was one. If it is Omitted for its size, nodes read the
	// whole catalog again.
	Writes  []Write `json:",omitempty"`
	Omitted bool    `json:",omitempty"`
}

func commitKey(version uint64) string { return fmt.Sprintf("%s%016x", commitPrefix, version) }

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

// replay makes the edit that a write records.
func (e *Edit) replay(w Write) error {
	prefix, rest, _ := strings.Cut(w.Key, "/")
	switch prefix + "/" {
	case partPrefix:
		table, position, _ := strings.Cut(rest, "/")
		id, err := strconv.ParseUint(table, 10, 32)
		var part *Part
		if err == nil && w.Value != nil {
			err = decode(w.Key, w.Value, &part)
		}
		if err == nil {
			e.setPart(ID(id), Position(position), part)
		}
		return err
	case nodePrefix:
		var node Node
		err := decode(w.Key, w.Value, &node)
		e.putNode(node)
		return err
	}
	if w.Value == nil {
		id, err := strconv.ParseUint(rest, 10, 32)
		e.unindex(ID(id))
		e.objects = e.objects.Delete(ID(id))
		return err
	}
	var o object
	switch prefix {
	case string(kindDatabase):
		o = new(Database)
	case string(kindSchema):
		o = new(Schema)
	case string(kindRelation):
		o = new(Relation)
	case string(kindUser):
		o = new(User)
	case string(kindSettings):
		o = new(Settings)
	case string(kindLocks):
		o = new(locks)
	case string(kindSpace):
		o = new(StorageSpace)
	case string(kindCluster):
		o = new(Cluster)
	default:
		return fmt.Errorf("record %q is of no known kind", w.Key)
	}
	if err := decode(w.Key, w.Value, o); err != nil {
		return err
	}
	e.putObject(o)
	return nil
}
