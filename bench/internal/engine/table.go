package engine

import (
	"fmt"
	"strings"
)

// Table describes a table and the CSV file, with a header, that fills it.
type Table struct {
	Name    string
	Columns []Column
	CSV     string
	// TimeKey, if set, is the column that cuts the table into days, and
	// ClusteringKey orders the rows within a day. Basalt gets them as table
	// options; the peers sort by them as they load.
	TimeKey, ClusteringKey string
}

// Column is a column of a Table. Its Type is spelled as in PostgreSQL.
type Column struct {
	Name, Type string
	Nullable   bool
}

// Literal quotes s as a standard SQL string.
func Literal(s string) string {
	return "'" + strings.ReplaceAll(s, "'", "''") + "'"
}

// create returns a CREATE TABLE statement in which typeOf spells the types.
func (t Table) create(typeOf func(Column) string) string {
	lines := make([]string, len(t.Columns))
	for i, c := range t.Columns {
		lines[i] = "  " + c.Name + " " + typeOf(c)
	}
	return fmt.Sprintf("CREATE TABLE %s (\n%s\n)", t.Name, strings.Join(lines, ",\n"))
}

func standardCreate(t Table) string {
	return t.create(func(c Column) string {
		if c.Nullable {
			return c.Type
		}
		return c.Type + " NOT NULL"
	})
}

func standardCopy(t Table) string {
	return fmt.Sprintf("COPY %s FROM %s (FORMAT csv, HEADER)", t.Name, Literal(t.CSV))
}

func copyAndVacuum(t Table) []string {
	return []string{standardCopy(t), "VACUUM ANALYZE " + t.Name}
}

// sortOrder is the order of rows that the time key and clustering key ask for.
func (t Table) sortOrder() string {
	return fmt.Sprintf("CAST(%s AS date), %s", t.TimeKey, t.ClusteringKey)
}
