package api

import (
	"cmp"
	"context"
	"encoding/csv"
	"io"
	"log/slog"
	"mime"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/weir-etl/weir/shared/engine/logs"
	"github.com/weir-etl/weir/shared/evidence"
)

// fileWriter writes a download. Whatever can be refused has been by then.
type fileWriter func(io.Writer) error

// fileOpener prepares a download, or refuses it.
type fileOpener func(context.Context, call, AttemptPath) (fileWriter, error)

// Downloads are the routes that answer with a file.
var Downloads = []Endpoint{
	download("report.xlsx", Viewer, "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
		"An audit's evidence as a workbook", reportFile(evidence.Document.WriteXLSX)),
	download("report.html", Viewer, "text/html; charset=utf-8",
		"An audit's evidence as one web page", reportFile(evidence.Document.WriteHTML)),
	download("rejects.csv", RowReader, "text/csv; charset=utf-8",
		"All of an attempt's rejected rows, for a spreadsheet", rejectsFile),
}

func reportFile(write func(evidence.Document, io.Writer) error) fileOpener {
	return func(ctx context.Context, c call, in AttemptPath) (fileWriter, error) {
		found, err := c.Engine.Gates.Evidence(ctx, in.step(), in.Attempt)
		if err != nil {
			return nil, err
		}
		run, err := c.Engine.Queries.Status(ctx, in.step().RunID)
		if err != nil {
			return nil, err
		}
		return func(to io.Writer) error { return write(evidence.Lay(found, run.Steps, time.UTC), to) }, nil
	}
}

// Attachment is the Content-Disposition of a file whose name has these parts.
func Attachment(parts ...string) string {
	return mime.FormatMediaType("attachment", map[string]string{
		"filename": strings.ReplaceAll(strings.Join(parts, "_"), ":", ""),
	})
}

func download(file string, role Role, contentType, summary string, open fileOpener) Endpoint {
	endpoint := Endpoint{
		Name: strings.ReplaceAll(file, ".", "-"), Method: http.MethodGet, Path: stepPath + "/" + file, Role: role,
		Summary: summary, fileType: contentType,
	}
	addRoute(endpoint, func(ctx context.Context, c call, in AttemptPath) (*huma.StreamResponse, error) {
		write, err := open(ctx, c, in)
		if err != nil {
			return nil, err
		}
		return stream(ctx, contentType, Attachment(in.Group, in.Cycle, in.Step, file), write), nil
	})
	return endpoint
}

// stream answers with a file.
func stream(ctx context.Context, contentType, disposition string, write fileWriter) *huma.StreamResponse {
	return &huma.StreamResponse{Body: func(reply huma.Context) {
		reply.SetHeader("Content-Type", contentType)
		reply.SetHeader("Content-Disposition", disposition)
		if err := write(reply.BodyWriter()); err != nil {
			slog.ErrorContext(ctx, "fault", "download", disposition, "error", err)
			// Breaking the connection keeps part of a file from being taken for the whole.
			panic(http.ErrAbortHandler)
		}
	}}
}

func rejectsFile(ctx context.Context, c call, in AttemptPath) (fileWriter, error) {
	page, err := c.Engine.Logs.Rejects(ctx, in.step(), logs.Page{Attempt: in.Attempt})
	return func(to io.Writer) error {
		// Excel reads UTF-8 only after a byte order mark.
		if _, err := io.WriteString(to, "\ufefffile,line,column,value,reason,record\n"); err != nil {
			return err
		}
		out := csv.NewWriter(to)
		for len(page.Rejects) > 0 {
			for _, row := range page.Rejects {
				line := []string{
					withoutFormula(row.File), cmp.Or(withoutFormula(row.Key), strconv.FormatInt(row.Line, 10)),
					withoutFormula(row.Column), withoutFormula(row.Value), withoutFormula(row.Reason),
					withoutFormula(row.Record),
				}
				if err := out.Write(line); err != nil {
					return err
				}
			}
			if page, err = c.Engine.Logs.Rejects(ctx, in.step(),
				logs.Page{Attempt: page.Attempt, Offset: page.Next}); err != nil {
				return err
			}
		}
		out.Flush()
		return out.Error()
	}, err
}

// A spreadsheet that splits on semicolons or tabs also starts a cell after one of those.
var (
	formulaStart = regexp.MustCompile(`((?:^|[;\t\r\n])[\s"]*)([-+=@])`)
	signedNumber = regexp.MustCompile(`^[-+][\d.,]+$`)
)

// withoutFormula keeps a spreadsheet from running text as a formula.
func withoutFormula(text string) string {
	if signedNumber.MatchString(text) {
		return text
	}
	return formulaStart.ReplaceAllString(text, "$1'$2")
}
