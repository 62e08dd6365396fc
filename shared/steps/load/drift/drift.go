// Package drift says how a source's columns have changed, for files and tables alike.
package drift

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/weir-etl/weir/shared/formats"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/load/loadspec"
)

// Changes are the differences between two sets of columns. Their order makes none.
type Changes struct {
	Lost, Gained []jobs.SourceColumn
	// Kept has each column that has another name or type, as it was and as it is.
	Kept [][2]jobs.SourceColumn
}

// Between compares the columns that a source had with those that it has. Two names are of one column if they differ only
// in spelling, or if one of the listed columns has both.
func Between(before, now []jobs.SourceColumn, listed loadspec.Columns) (changes Changes) {
	owners := map[string]string{}
	for _, column := range listed {
		for _, heading := range column.From {
			owners[formats.LooseKey(heading)] = formats.LooseKey(column.From[0])
		}
	}
	exactly := func(name string) string { return name }
	loosely := func(name string) string {
		if owner, found := owners[formats.LooseKey(name)]; found {
			return owner
		}
		return formats.LooseKey(name)
	}
	changes.Lost, changes.Gained = before, now
	changes.pair(exactly)
	changes.pair(loosely)
	return changes
}

// pair takes each lost column that has the same key as a gained one to be that one.
func (c *Changes) pair(key func(name string) string) {
	places := map[string][]int{}
	for i, column := range c.Gained {
		places[key(column.Name)] = append(places[key(column.Name)], i)
	}
	var lost, gained []jobs.SourceColumn
	paired := make([]bool, len(c.Gained))
	for _, was := range c.Lost {
		at := places[key(was.Name)]
		if len(at) == 0 {
			lost = append(lost, was)
			continue
		}
		places[key(was.Name)], paired[at[0]] = at[1:], true
		if is := c.Gained[at[0]]; is != was {
			c.Kept = append(c.Kept, [2]jobs.SourceColumn{was, is})
		}
	}
	for i, column := range c.Gained {
		if !paired[i] {
			gained = append(gained, column)
		}
	}
	c.Lost, c.Gained = lost, gained
}

// Describe has a sentence for each change in the source of that name.
func (c Changes) Describe(source string) (sentences []string) {
	say := func(format string, args ...any) {
		sentences = append(sentences, source+" has "+steps.Shorten(fmt.Sprintf(format, args...)))
	}
	for _, pair := range c.Kept {
		was, is := pair[0], pair[1]
		if was.Name != is.Name {
			say("renamed the column %s to %s", was.Name, is.Name)
		}
		if was.Type != is.Type && was.Type != "" && is.Type != "" {
			say("changed the column %s from %s to %s", is.Name, was.Type, is.Type)
		}
	}
	for _, column := range c.Lost {
		say("lost the column %s", column.Name)
	}
	for _, column := range c.Gained {
		if column.Type == "" {
			say("gained the column %s", column.Name)
		} else {
			say("gained the column %s (%s)", column.Name, column.Type)
		}
	}
	return sentences
}

// Among tells whether one of some sets has the same columns.
func Among(sets [][]jobs.SourceColumn, columns []jobs.SourceColumn) bool {
	return slices.ContainsFunc(sets, func(set []jobs.SourceColumn) bool {
		return slices.Equal(set, columns) || len(set) == len(columns) && Between(set, columns, nil).Describe("") == nil
	})
}

// maxKept is about the most bytes of layout in a result, which must fit in one item of the store.
const maxKept = 64 << 10

// Kept gives the last of some sets, as many as a result has room for.
func Kept(sets [][]jobs.SourceColumn) [][]jobs.SourceColumn {
	size := 0
	for i, set := range slices.Backward(sets) {
		for _, column := range set {
			size += len(column.Name) + len(column.Type) + len(`{"name":"","type":""},`)
		}
		if size > maxKept {
			return sets[i+1:]
		}
	}
	return sets
}

// Digest stands for the settings that say what a source is. It is stored.
func Digest(settings ...string) string {
	return fmt.Sprintf("%.12x", sha256.Sum256(fmt.Appendf(nil, "%q", settings)))
}
