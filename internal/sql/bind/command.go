package bind

import (
	"slices"
	"strings"

	"github.com/sqlc-dev/oliphant/ast"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/sql/parse"
	"github.com/basalt/basalt/internal/sqlerr"
)

// Command is a statement of Basalt's own. The session looks its names up.
type Command struct {
	*parse.Command
	// Given has the options, spelled as text. No two have the same name.
	Given []Option
}

// Option is an item of a WITH clause, and its offset in the text.
type Option struct {
	catalog.Option
	Location int
}

func bindCommand(c *parse.Command) *Command {
	command, seen := &Command{Command: c}, map[string]bool{}
	for _, option := range c.Options {
		if seen[option.Defname] {
			failf(option.Location, sqlerr.InvalidParameterValue, "parameter %q specified more than once", option.Defname)
		}
		seen[option.Defname] = true
		command.Given = append(command.Given, bindOption(option))
	}
	return command
}

func bindOption(option *ast.DefElem) Option {
	return Option{catalog.Option{Name: option.Defname, Value: optionText(option)}, int(option.Location)}
}

// Accept refuses any option but the named ones.
func (c *Command) Accept(names ...string) error {
	for _, option := range c.Given {
		if !slices.Contains(names, option.Name) {
			return sqlerr.New(sqlerr.InvalidParameterValue, "unrecognized parameter %q", option.Name).At(option.Location).
				WithHint("%s takes %s.", c.Tag, strings.Join(names, ", "))
		}
	}
	return nil
}

// Option finds an option.
func (c *Command) Option(name string) (option Option, ok bool) {
	if i := slices.IndexFunc(c.Given, func(o Option) bool { return o.Name == name }); i >= 0 {
		return c.Given[i], true
	}
	return option, false
}
