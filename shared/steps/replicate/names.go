package replicate

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/sqltext"
	"github.com/weir-etl/weir/shared/steps/load/loadspec"
	"github.com/weir-etl/weir/shared/warehouse"
)

// An entry is a name or a pattern under tables, exclude or settings. A table's name is as in spec.SourceTable.

// split gives a table's schema, which is empty for the default one, and its own name. Neither has quotes.
func split(table string) (schema, bare string) {
	parts := warehouse.SplitName(table)
	if len(parts) > 1 {
		schema = loadspec.Unquoted(parts[0])
	}
	return schema, loadspec.Unquoted(parts[len(parts)-1])
}

func isPattern(entry string) bool {
	return slices.ContainsFunc(warehouse.SplitName(entry), func(part string) bool {
		return strings.ContainsAny(part, "*?[") && loadspec.Unquoted(part) == part
	})
}

// names tells whether an entry means a table. One with no schema means a table of any.
func names(entry, table string) bool {
	schema, bare := split(table)
	if schema == "" {
		entry = sqltext.InDefaultSchema(entry)
	}
	parts := warehouse.SplitName(entry)
	inSchema := len(parts) == 1 || len(parts) == 2 && schema != "" && loadspec.Matches(parts[0], schema)
	return inSchema && loadspec.Matches(parts[len(parts)-1], bare)
}

// picks is names for an entry of tables. There, one with no schema means only the default, and a pattern no view.
func picks(entry string, table spec.SourceTable) bool {
	if table.View && isPattern(entry) {
		return false
	}
	if schema, _ := split(table.Name); schema == "" {
		return names(strings.TrimPrefix(entry, "*."), table.Name)
	}
	return len(warehouse.SplitName(entry)) == 2 && names(entry, table.Name)
}

// picks tells whether the step copies a table.
func (r *Replicate) picks(table spec.SourceTable) bool {
	return slices.ContainsFunc(r.From.Tables, func(entry string) bool { return picks(entry, table) }) &&
		!r.excludes(table.Name) && !r.isCopy(table.Name)
}

func (r *Replicate) excludes(table string) bool {
	return slices.ContainsFunc(r.From.Exclude, func(entry string) bool { return names(entry, table) })
}

// isCopy tells whether a table of the source lies where the copies go, since they are in the same database.
func (r *Replicate) isCopy(table string) bool {
	schema, bare := split(table)
	return r.Within && strings.EqualFold(schema, loadspec.Unquoted(r.To.Schema)) &&
		strings.HasPrefix(strings.ToLower(bare), strings.ToLower(r.To.Prefix))
}

// asExclusion reads an entry of exclude as TABLE.COLUMN. It is false unless that means some columns of the table.
func asExclusion(entry, table string) (loadspec.Exclusion, bool) {
	parts := warehouse.SplitName(entry)
	owner := strings.Join(parts[:len(parts)-1], ".")
	exclusion := loadspec.Exclusion{Entry: entry, Column: parts[len(parts)-1], Required: !isPattern(owner)}
	return exclusion, owner != "" && names(owner, table)
}

// exclusions gives those of a table, and those that it inherits with its columns.
func (r *Replicate) exclusions(table string, ancestors ...string) (all []loadspec.Exclusion) {
	for _, entry := range r.From.Exclude {
		exclusion, applies := asExclusion(entry, table)
		exclusion.Required = exclusion.Required && applies
		inherited := func(ancestor string) bool {
			_, applies := asExclusion(entry, ancestor)
			return applies
		}
		if applies || slices.ContainsFunc(ancestors, inherited) {
			all = append(all, exclusion)
		}
	}
	return all
}

func (r *Replicate) excludesColumn(table spec.SourceTable, column string) bool {
	return slices.ContainsFunc(r.exclusions(table.Name, table.Ancestors...), func(exclusion loadspec.Exclusion) bool {
		return loadspec.Matches(exclusion.Column, column)
	})
}

// copyName names the table that a source's is copied to.
func (r *Replicate) copyName(table string) string {
	parts := warehouse.SplitName(table)
	name := parts[len(parts)-1]
	if bare := loadspec.Unquoted(name); bare != name {
		name = warehouse.Naming{}.Quote(r.To.Prefix + bare)
	} else {
		name = r.To.Prefix + name
	}
	if r.To.Schema != "" {
		name = r.To.Schema + "." + name
	}
	return name
}

var notInStepName = regexp.MustCompile(`[^\pL\pM\pN_]+`)

// stepName names a table's load in at most so many characters, unlike any that is taken. taken is in lower case.
func stepName(table string, room int, taken map[string]bool) string {
	schema, name := split(table)
	if schema != "" {
		name = schema + "_" + name
	}
	letters := []rune(notInStepName.ReplaceAllString(name, "_"))
	if name = string(letters); len(letters) > room || taken[strings.ToLower(name)] {
		mark := fmt.Sprintf("_%.3x", sha256.Sum256([]byte(table)))
		name = string(letters[:max(0, min(len(letters), room-len(mark)))]) + mark
	}
	return name
}
