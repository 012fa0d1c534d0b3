package cluster

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"

	"github.com/basalt/basalt/internal/etcd"
	"github.com/basalt/basalt/internal/member"
	"github.com/basalt/basalt/internal/storage/vfs"
)

// What this package keeps in a data folder.
const (
	settingsFile   = "node.json"
	peersFile      = "peers.json"
	keyringFolder  = "tls"
	metadataFolder = "meta"

	// FileFormat is the version of the two files, and of the records in etcd.
	FileFormat = 1
)

// firstName is the default for the node that starts a cluster.
const firstName = "node-1"

// Settings are what a node remembers from one start to the next. Zero stands for "as before".
type Settings struct {
	Name  string
	Roles member.Role
	Zone  string `json:",omitempty"`
	// Listen is the address for SQL clients.
	Listen      string `json:",omitempty"`
	MemoryBytes int64  `json:",omitempty"`
	// Admin and Data are the node's places on the two networks.
	Admin, Data Address       `json:",omitzero"`
	Etcd        etcd.External `json:",omitzero"`
}

// remembered is the contents of settingsFile.
type remembered struct {
	Format int
	Settings
	// Joined is false on the node that started the cluster.
	Joined bool `json:",omitempty"`
	// Cluster is the random name under which the metadata knows this node's cluster. A lone node with
	// its own etcd has none.
	Cluster string `json:",omitempty"`
	// Registered says that the metadata has had a record of this node.
	Registered bool `json:",omitempty"`
}

func (s *Settings) networked() bool { return s.Admin != Address{} || s.Data != Address{} }
func (s *Settings) external() bool  { return len(s.Etcd.Endpoints) > 0 }

var validName = regexp.MustCompile(`^[a-z][a-z0-9_-]{0,62}$`)

func checkName(name string) error {
	if name != "" && !validName.MatchString(name) {
		return fmt.Errorf("%q cannot be a node's name: use up to 63 lower-case letters, digits, - and _, starting with a letter", name)
	}
	return nil
}

// recall lays the given settings over those of the last start.
func recall(config Config) (r remembered, err error) {
	given := config.Settings
	if err := checkName(given.Name); err != nil {
		return r, err
	}
	found, err := ReadFile(filepath.Join(config.Dir, settingsFile), &r)
	if err != nil {
		return r, err
	}
	joins := len(config.Join) > 0
	if !found {
		r = remembered{Format: FileFormat, Joined: joins}
		if HasJoined(config.Dir) || joins && etcd.Exists(filepath.Join(config.Dir, metadataFolder)) {
			return r, fmt.Errorf("%q has been a node's folder, but its %s is missing", config.Dir, settingsFile)
		}
	} else if err := r.allows(given, joins); err != nil {
		return r, fmt.Errorf("the node in %q %w", config.Dir, err)
	}
	r.Name, r.Roles, r.Zone = cmp.Or(given.Name, r.Name), cmp.Or(given.Roles, r.Roles, member.AllRoles), cmp.Or(given.Zone, r.Zone)
	r.Listen, r.MemoryBytes = cmp.Or(given.Listen, r.Listen), cmp.Or(given.MemoryBytes, r.MemoryBytes)
	r.Admin, r.Data = given.Admin.over(r.Admin), given.Data.over(r.Data)
	if given.external() {
		r.Etcd.Endpoints = given.Etcd.Endpoints
	}
	for kept, path := range map[*string]string{&r.Etcd.CAFile: given.Etcd.CAFile, &r.Etcd.CertFile: given.Etcd.CertFile, &r.Etcd.KeyFile: given.Etcd.KeyFile} {
		if path != "" {
			if *kept, err = filepath.Abs(path); err != nil {
				return r, err
			}
		}
	}
	if !r.Joined {
		r.Name = cmp.Or(r.Name, firstName)
	}
	return r, r.check(config)
}

// allows refuses the changes that would part a node from its data or its cluster.
func (r *remembered) allows(given Settings, joins bool) error {
	switch roles := cmp.Or(given.Roles, r.Roles); {
	case given.Name != "" && given.Name != r.Name:
		return fmt.Errorf("is named %q, and cannot be renamed", r.Name)
	case roles.Has(member.Admin) != r.Roles.Has(member.Admin):
		return fmt.Errorf("has the roles %s; the admin role cannot be added or taken away", r.Roles)
	case r.Roles.Has(member.Foundation) && !roles.Has(member.Foundation):
		return errors.New("stores data, so it must keep the foundation role")
	case given.external() && !r.external() && roles.Has(member.Admin):
		return errors.New("keeps its metadata itself, and cannot move it to --etcd")
	case joins && !r.Joined && !r.networked():
		return errors.New("is a cluster of its own; a node joins another with an empty data folder")
	}
	return nil
}

func (r *remembered) check(config Config) error {
	switch {
	case !r.Joined && !r.networked() && r.Roles != member.AllRoles:
		return errors.New("a node on its own needs every role: give --join to join a cluster, or --admin-addr to start one")
	case !r.Joined && !r.Roles.Has(member.Admin):
		return errors.New("the node that starts a cluster needs the admin role; the others give --join")
	case r.external() && !r.Roles.Has(member.Admin):
		return errors.New("--etcd is for admin nodes: the others reach the metadata through them")
	case !r.external() && r.Etcd.CAFile+r.Etcd.CertFile+r.Etcd.KeyFile != "":
		return errors.New("certificates for etcd were given, but no --etcd")
	case config.Token != "" && len(config.Join) == 0 && !r.Joined && !r.networked():
		return errors.New("a token was given, but no --join")
	case config.Listen != "" && !r.Roles.Has(member.SQL):
		return errors.New("--listen is for nodes with the sql role")
	}
	return nil
}

func (c *Cluster) remember() error { return WriteFile(c.path(settingsFile), c.settings) }

func (c *Cluster) path(name string) string { return filepath.Join(c.config.Dir, name) }

// IsNodeFolder reports whether a node has run in dir.
func IsNodeFolder(dir string) bool { return exists(filepath.Join(dir, settingsFile)) }

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// ReadFile reads JSON that has a Format, if the file exists.
func ReadFile(path string, v any) (found bool, err error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	return true, decode(text, v, path)
}

// decode reads JSON that has a Format.
func decode(text []byte, v any, source string) error {
	var header struct{ Format int }
	err := json.Unmarshal(text, &header)
	if err == nil && header.Format != FileFormat {
		return fmt.Errorf("%q has format %d, and this version of Basalt reads format %d", source, header.Format, FileFormat)
	}
	if err = cmp.Or(err, json.Unmarshal(text, v)); err != nil {
		return fmt.Errorf("%q is damaged: %w", source, err)
	}
	return nil
}

// WriteFile writes JSON durably. It leaves a file alone that is right already, so a node can restart on a full disk.
func WriteFile(path string, v any) error {
	text, err := json.MarshalIndent(v, "", "\t")
	if err != nil {
		return err
	}
	text = append(text, '\n')
	if old, _ := os.ReadFile(path); bytes.Equal(old, text) {
		return nil
	}
	return vfs.ReplaceFile(path, text)
}
