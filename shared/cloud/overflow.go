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
	// maxReplyBytes is the room for a body, once it is quoted as JSON, in Lambda's reply of 6 MB.
	maxReplyBytes = 5_900_000
	// maxBodyBytes is the largest body that still fits there in base64.
	maxBodyBytes = 4 << 20
	// A download must begin within linkLife.
	linkLife = 2 * time.Minute
)

// Overflow lets a handler give answers too large for Lambda. A page is compressed. Anything else is put in the
// bucket, and the caller is sent there by a presigned link.
func (f *Function) Overflow(next http.Handler) http.Handler {
	client := s3.NewFromConfig(f.config)
	bucket := os.Getenv(names.Bucket)
	return overflow(next, func(ctx context.Context, header http.Header, body io.ReadSeeker) (string, error) {
		key := names.Downloads + "/" + rand.Text()
		_, err := client.PutObject(ctx, &s3.PutObjectInput{
			Bucket:             &bucket,
			Key:                &key,
			Body:               body,
			CacheControl:       new("no-store"),
			ContentType:        new(header.Get("Content-Type")),
			ContentDisposition: new(header.Get("Content-Disposition")),
		})
		if err != nil {
			return "", err
		}
		object := &s3.GetObjectInput{Bucket: &bucket, Key: &key}
		link, err := s3.NewPresignClient(client).PresignGetObject(ctx, object, s3.WithPresignExpires(linkLife))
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
		if err := serveSpooled(w, r, next, put); err != nil {
			slog.ErrorContext(r.Context(), "fault", "path", r.URL.Path, "error", err)
			http.Error(w, "The answer could not be completed.", http.StatusInternalServerError)
		}
	})
}

// serveSpooled takes the whole of a handler's answer before it sends any, since only its size tells how to send it.
func serveSpooled(w http.ResponseWriter, r *http.Request, handler http.Handler, put stash) error {
	answer := &spool{header: http.Header{}, status: http.StatusOK}
	defer answer.discard()
	if err := answer.record(handler, r); err != nil {
		return err
	}
	return answer.deliver(w, r, put)
}

// spool is an http.ResponseWriter that holds an answer in memory and, once that is too large for a reply, in a file.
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
	s.body = append(s.body, part...)
	if len(s.body) > maxBodyBytes {
		s.spill()
	}
	return len(part), s.err
}

// spill moves what is in memory to the end of the file. After an error, it drops it.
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

// record has a handler answer into the spool. It returns an error if the handler broke off its answer.
func (s *spool) record(handler http.Handler, r *http.Request) (err error) {
	defer func() {
		cause := recover()
		if cause == http.ErrAbortHandler { //nolint:errorlint // it is the panic's own value
			err = http.ErrAbortHandler
		} else if cause != nil {
			panic(cause)
		}
	}()
	handler.ServeHTTP(s, r)
	return s.err
}

// fits tells whether the answer can go in Lambda's reply as it is.
func (s *spool) fits() bool {
	if s.file != nil {
		return false
	}
	// Quoting turns a byte into at most six.
	if 6*len(s.body) < maxReplyBytes {
		return true
	}
	quoted, err := json.Marshal(string(s.body))
	return err == nil && len(quoted) < maxReplyBytes
}

// deliver sends the answer as it is if it fits. Otherwise it compresses a page or an error, and stashes anything else.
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
	if err != nil {
		return err
	}
	w.Header().Set("Cache-Control", "no-store")
	http.Redirect(w, r, link, http.StatusSeeOther)
	return nil
}
