package steps

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
)

// Render logs what a job would run, with its macros expanded. It changes nothing.
func Render(ctx context.Context, site Site, job jobs.Job) error {
	if render := KindOf(job.Step).Render; render != nil {
		return render(ctx, site, job)
	}
	if job.Step.IsScripted() {
		connection, run, undo := job.Step.Script()
		if err := renderSQL(ctx, site, job, connection, "", run); err != nil {
			return err
		}
		return renderSQL(ctx, site, job, connection, "-- before a redo, and in a rollback:\n", undo)
	}
	uses := job.Step.Uses()
	for _, use := range uses.Files {
		if err := renderFile(job, use); err != nil {
			return err
		}
	}
	for _, use := range uses.Tables {
		if err := renderTable(ctx, site, job, use); err != nil {
			return err
		}
	}
	return nil
}

func renderFile(job jobs.Job, use spec.FileUse) error {
	path, err := job.Macros.Path(use.Pattern)
	verb := "reads"
	if use.Verb == spec.WritesFile || use.Verb == spec.DeliversFiles {
		verb = "writes"
	}
	fmt.Fprintf(job.Log, "-- %s %s\n", verb, Place(cmp.Or(use.Connection, "file"), path))
	return err
}

func renderTable(ctx context.Context, site Site, job jobs.Job, use spec.TableUse) error {
	if use.Table != "" {
		table, err := job.Macros.Name(use.Table)
		if err != nil {
			return err
		}
		words := []string{"reads " + Place(use.Connection, table)}
		if use.Writes {
			words = append([]string{"writes " + Place(use.Connection, table)}, use.Details...)
		}
		line := strings.Join(slices.DeleteFunc(words, func(word string) bool { return word == "" }), ", ")
		fmt.Fprintf(job.Log, "-- %s\n", strings.Join(strings.Fields(line), " "))
	}
	if err := renderSQL(ctx, site, job, use.Connection, "", use.SQL); err != nil {
		return err
	}
	return renderSQL(ctx, site, job, use.Connection, "where ", use.Where)
}

func renderSQL(ctx context.Context, site Site, job jobs.Job, connection, before, template string) error {
	if template == "" {
		return nil
	}
	db, err := site.Database(ctx, connection)
	if err != nil {
		return err
	}
	sql, err := job.Macros.SQL(template, db.Dialect().Engine, db.Dialect().Text)
	fmt.Fprintf(job.Log, "%s%s\n", before, strings.TrimSpace(sql))
	return err
}
