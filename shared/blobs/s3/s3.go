// Package s3 keeps blobs in a bucket.
//
// An object cannot grow, so a blob that is appended to is a series of objects, NAME/OFFSET. A blob that is put is the
// one object NAME.
package s3

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
)

// offsetDigits pads offsets, so that S3 lists a blob's objects in order.
const offsetDigits = 16

// Store implements blobs.Store.
type Store struct {
	client *s3.Client
	bucket *string
}

// New uses a bucket that exists.
func New(config aws.Config, bucket string) *Store {
	client := s3.NewFromConfig(config, func(options *s3.Options) {
		options.DisableLogOutputChecksumValidationSkipped = true
	})
	return &Store{client: client, bucket: &bucket}
}

// Put implements blobs.Store.
func (s *Store) Put(ctx context.Context, name string, value []byte) error {
	_, err := s.client.PutObject(ctx, &s3.PutObjectInput{Bucket: s.bucket, Key: &name, Body: bytes.NewReader(value)})
	return err
}

// Open implements blobs.Store.
func (s *Store) Open(ctx context.Context, name string, offset int64) (io.ReadCloser, error) {
	segments, err := s.segments(ctx, name)
	if err != nil {
		return nil, err
	}
	if len(segments) == 0 {
		return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist}
	}
	return &reader{ctx: ctx, store: s, segments: segments, offset: offset}, nil
}

// Delete implements blobs.Store.
func (s *Store) Delete(ctx context.Context, name string) error {
	segments, err := s.segments(ctx, name)
	for _, segment := range segments {
		input := &s3.DeleteObjectInput{Bucket: s.bucket, Key: &segment.key}
		if _, err := s.client.DeleteObject(ctx, input); err != nil {
			return err
		}
	}
	return err
}

// segment is an object that holds a blob's bytes from start up to end.
type segment struct {
	key        string
	start, end int64
}

func segmentKey(name string, start int64) string {
	return fmt.Sprintf("%s/%0*d", name, offsetDigits, start)
}

func (s *Store) segments(ctx context.Context, name string) ([]segment, error) {
	var segments []segment
	pages := s3.NewListObjectsV2Paginator(s.client, &s3.ListObjectsV2Input{Bucket: s.bucket, Prefix: &name})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		for _, object := range page.Contents {
			key := aws.ToString(object.Key)
			start, _ := strconv.ParseInt(strings.TrimPrefix(key, name+"/"), 10, 64)
			if key == segmentKey(name, start) {
				segments = append(segments, segment{key, start, start + aws.ToInt64(object.Size)})
			} else if key == name {
				segments = append(segments, segment{key, 0, aws.ToInt64(object.Size)})
			}
		}
	}
	return segments, nil
}

// reader fetches each segment when it gets there.
type reader struct {
	ctx      context.Context
	store    *Store
	segments []segment
	offset   int64
	body     io.ReadCloser
}

func (r *reader) Read(p []byte) (int, error) {
	for r.body == nil {
		if len(r.segments) == 0 {
			return 0, io.EOF
		}
		next := r.segments[0]
		if r.offset < next.end {
			input := &s3.GetObjectInput{Bucket: r.store.bucket, Key: &next.key}
			if r.offset > next.start {
				input.Range = aws.String(fmt.Sprintf("bytes=%d-", r.offset-next.start))
			}
			object, err := r.store.client.GetObject(r.ctx, input)
			if err != nil {
				return 0, err
			}
			r.body = object.Body
		}
		r.segments = r.segments[1:]
	}
	n, err := r.body.Read(p)
	r.offset += int64(n)
	if errors.Is(err, io.EOF) {
		err = r.Close()
	}
	return n, err
}

func (r *reader) Close() error {
	body := r.body
	r.body = nil
	if body == nil {
		return nil
	}
	return body.Close()
}
