package cloud

import (
	"compress/gzip"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/weir-etl/weir/shared/cloud/names"
)

const (
	// Lambda's reply holds 6 MB, with the body quoted as JSON or in base64.
	maxReplyBytes, maxBodyBytes = 5_900_000, 4 << 20
	// A download must begin within linkLife.
	linkLife = 2 * time.Minute
)

// Overflow lets a handler give answers too large for Lambda. A page is compressed. Anything else is put in the
// bucket, and the caller is sent there by a presigned link.
func (f *Function) Overflow(next http.Handler) http.Handler {
	client, bucket := s3.NewFromConfig(f.config), os.Getenv(names.Bucket)
	return overflow(next, func(ctx context.Context, header http.Header, body io.ReadSeeker) (string, error) {
		key := names.Downloads + "/" + rand.Text()
		_, err := client.PutObject(ctx, &s3.PutObjectInput{
			Bucket: &bucket, Key: &key, Body: body, CacheControl: new("no-store"),
			ContentType: new(header.Get("Content-Type")), ContentDisposition: new(header.Get("Content-Disposition")),
		})
		if err != nil {
			return "", err
		}
		link, err := s3.NewPresignClient(client).PresignGetObject(ctx, &s3.GetObjectInput{Bucket: &bucket, Key: &key}, s3.WithPresignExpires(linkLife))
		if err != nil {
			return "", err
		}
		return link.URL, nil
	})
}

// stash stores an answer, and returns where to get it.
type stash func(ctx context.Context, header http.Header, body io.ReadSeeker) (string, error)

func overflow(next http.Handler, put stash) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		answer := &spool{header: http.Header{}, status: http.StatusOK}
		defer answer.discard()
		err := answer.record(next, r)
		if err == nil {
			err = answer.deliver(w, r, put)
		}
		if err != nil {
			slog.ErrorContext(r.Context(), "fault", "path", r.URL.Path, "error", err)
			http.Error(w, "The answer could not be completed.", http.StatusInternalServerError)
		}
	})
}

// spool holds an answer in memory and, once that is too large for a reply, in a file.
type spool struct {
	header http.Header
	status int
	body   []byte
	file   *os.File
	err    error
}

func (s *spool) Header() http.Header    { return s.header }
func (s *spool) WriteHeader(status int) { s.status = status }

func (s *spool) Write(part []byte) (int, error) {
	if s.body = append(s.body, part...); len(s.body) > maxBodyBytes {
		s.spill()
	}
	return len(part), s.err
}

func (s *spool) spill() {
	if s.file == nil && s.err == nil {
		s.file, s.err = os.CreateTemp("", "weir-answer")
	}
	if s.err == nil {
		_, s.err = s.file.Write(s.body)
	}
	s.body = s.body[:0]
}

func (s *spool) discard() {
	if s.file != nil {
		_ = errors.Join(s.file.Close(), os.Remove(s.file.Name())) // nothing more can be done about either
	}
}

// record gives an error for a handler that broke off its answer.
func (s *spool) record(handler http.Handler, r *http.Request) (err error) {
	defer func() {
		if cause := recover(); cause == http.ErrAbortHandler { //nolint:errorlint // it is the panic's own value
			err = http.ErrAbortHandler
		} else if cause != nil {
			panic(cause)
		}
	}()
	handler.ServeHTTP(s, r)
	return s.err
}

func (s *spool) fits() bool {
	// Quoting turns a byte into at most six.
	if s.file != nil || 6*len(s.body) < maxReplyBytes {
		return s.file == nil
	}
	quoted, err := json.Marshal(string(s.body))
	return err == nil && len(quoted) < maxReplyBytes
}

func (s *spool) deliver(w http.ResponseWriter, r *http.Request, put stash) error {
	if s.fits() {
		maps.Copy(w.Header(), s.header)
		w.WriteHeader(s.status)
		_, err := w.Write(s.body)
		return err
	}
	s.spill()
	if s.err != nil {
		return s.err
	}
	if _, err := s.file.Seek(0, io.SeekStart); err != nil {
		return err
	}
	isPage := strings.HasPrefix(s.header.Get("Content-Type"), "text/html") && s.header.Get("Content-Disposition") == ""
	if isPage || s.status != http.StatusOK {
		maps.Copy(w.Header(), s.header)
		w.Header().Set("Content-Encoding", "gzip")
		w.WriteHeader(s.status)
		compressor := gzip.NewWriter(w)
		_, err := io.Copy(compressor, s.file)
		return errors.Join(err, compressor.Close())
	}
	link, err := put(r.Context(), s.header, s.file)
	if err == nil {
		w.Header().Set("Cache-Control", "no-store")
		http.Redirect(w, r, link, http.StatusSeeOther)
	}
	return err
}
