package catalogue

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/sqltext"
)

// key is the same for all the names of one table: in any case or quotes, with the default schema or without, and
// through any connection that has the same URL.
func (c *Catalogue) key(name Name) spec.Table {
	address := c.project.Connections[name.Connection]
	schema := defaultSchema(c.project.EngineOf(name.Connection), address)
	return spec.Table{
		Database: cmp.Or(address, name.Connection),
		Name:     strings.TrimPrefix(sqltext.Folded(name.Table), sqltext.Folded(schema)+"."),
	}
}

// A URL may hold references such as ${secret:NAME}, so package url cannot read it.
var (
	searchPath = regexp.MustCompile(`[?&].*search_path(?:=|%3[dD])(\w+)`)
	database   = regexp.MustCompile(`://[^/]*/([^/?]+)`)
	user       = regexp.MustCompile(`://([^:@/]+)[^/]*@`)
)

// defaultSchema is the one that holds a table whose name has none.
func defaultSchema(engine, address string) string {
	part := func(pattern *regexp.Regexp) string {
		if found := pattern.FindStringSubmatch(address); found != nil {
			return found[1]
		}
		return ""
	}
	switch engine {
	case sqltext.SQLite:
		return "main"
	case sqltext.SQLServer:
		return "dbo"
	case sqltext.MySQL:
		return part(database)
	case sqltext.Oracle:
		return part(user)
	}
	return cmp.Or(part(searchPath), "public")
}

func bare(column string) string { return strings.Trim(column, "\"`[]") }

func columnKey(column string) string { return strings.ToLower(bare(column)) }
