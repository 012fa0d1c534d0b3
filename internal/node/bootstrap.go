package node

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/pgwire"
	"github.com/basalt/basalt/internal/session"
	"github.com/basalt/basalt/internal/storage/vfs"
)

const passwordFileName = "password"

// Password is what a node knows of the superuser's password.
type Password struct {
	// File has it, if it was generated.
	File string
	// Ignored says that Config.Password is not the one that an earlier start set.
	Ignored bool
	// Elsewhere says that another node set it.
	Elsewhere bool
}

// abandonedPassword is what a first start that was killed may leave. Any other file of that name
// is the user's, and stays.
var abandonedPassword = regexp.MustCompile(`^([A-Z2-7]{26}\n|\x00*)$`)

// bootstrap creates the superuser and the first database, in one commit, unless they exist. A
// generated password is durable before that commit, and a start that finds no superuser begins
// again, so being killed at any point never leaves a password that nobody knows.
func (n *Node) bootstrap(ctx context.Context, password string) error {
	path := filepath.Join(n.engine.Dir, passwordFileName)
	kept, readErr := os.ReadFile(path)
	if verifier := n.engine.Verifier(Superuser); verifier != "" {
		n.password.Ignored = password != "" && !pgwire.Verifies(verifier, password)
		if readErr == nil && pgwire.Verifies(verifier, strings.TrimSpace(string(kept))) {
			n.password.File = path
		}
		return nil
	}
	if readErr == nil && abandonedPassword.Match(kept) {
		if err := os.Remove(path); err != nil {
			return err
		}
	}
	if password == "" {
		password, n.password.File = rand.Text(), path
		if err := writePassword(n.engine.Dir, password); err != nil {
			return fmt.Errorf("could not keep the generated password: %w", err)
		}
	}
	verifier, err := pgwire.NewVerifier(password)
	if err != nil {
		return err
	}
	user, database := &catalog.User{Name: Superuser, Superuser: true, Verifier: verifier}, session.NewDatabase(Database)
	return n.engine.Store.Alter(ctx, func(e *catalog.Edit) error {
		return errors.Join(e.CreateUser(user), database(e))
	})
}

// writePassword makes a file that only its owner can read.
func writePassword(path, password string) error {
	dir, err := vfs.OpenDir(path)
	if err != nil {
		return err
	}
	file, err := dir.Create(passwordFileName)
	if err != nil {
		return err
	}
	_, err = file.WriteAt([]byte(password+"\n"), 0)
	return errors.Join(err, file.Sync(), file.Close(), dir.Sync())
}
