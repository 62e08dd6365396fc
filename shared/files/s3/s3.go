// Package s3 keeps files in a connection like s3://bucket/prefix?region=eu-west-1.
package s3

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/weir-etl/weir/shared/files"
)

// Location implements files.Location.
type Location struct {
	client *s3.Client
	bucket string
	prefix string
}

// Open finds credentials and the default region as every AWS tool does.
func Open(ctx context.Context, address string) (*Location, error) {
	settings, err := config.LoadDefaultConfig(ctx)
	if err != nil {
		return nil, err
	}
	return New(settings, address)
}

// New uses the given credentials.
func New(settings aws.Config, address string) (*Location, error) {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Scheme != "s3" || parsed.Host == "" || parsed.User != nil || parsed.Fragment != "" {
		return nil, errors.New("an S3 connection is written s3://BUCKET or s3://BUCKET/PREFIX")
	}
	for option, values := range parsed.Query() {
		if option != "region" {
			return nil, fmt.Errorf("an S3 connection has no option %q, only region", option)
		}
		settings.Region = values[0]
	}
	if settings.Region == "" {
		return nil, errors.New("the bucket's region is unknown: add ?region=NAME to the connection, or set AWS_REGION")
	}
	location := &Location{bucket: parsed.Host, prefix: strings.Trim(parsed.Path, "/")}
	if location.prefix != "" {
		location.prefix += "/"
	}
	location.client = s3.NewFromConfig(settings, func(options *s3.Options) {
		options.DisableLogOutputChecksumValidationSkipped = true
	})
	return location, nil
}

// Stat implements files.Location.
func (l *Location) Stat(ctx context.Context, name string) (files.Info, error) {
	key, err := l.key(name)
	if err != nil {
		return files.Info{}, err
	}
	object, err := l.client.HeadObject(ctx, &s3.HeadObjectInput{Bucket: &l.bucket, Key: &key})
	if err != nil {
		return files.Info{}, l.explain("read", key, err)
	}
	return info(object.ContentLength, object.ETag, object.VersionId, object.LastModified), nil
}

// Open implements files.Location. One response never mixes versions.
func (l *Location) Open(ctx context.Context, name string) (io.ReadCloser, files.Info, error) {
	key, err := l.key(name)
	if err != nil {
		return nil, files.Info{}, err
	}
	object, err := l.client.GetObject(ctx, &s3.GetObjectInput{Bucket: &l.bucket, Key: &key})
	if err != nil {
		return nil, files.Info{}, l.explain("read", key, err)
	}
	return object.Body, info(object.ContentLength, object.ETag, object.VersionId, object.LastModified), nil
}

// Reopen implements files.Location. In a versioned bucket it reads on even if the file has been replaced.
func (l *Location) Reopen(ctx context.Context, name, stamp string, offset int64) (io.ReadCloser, error) {
	return l.get(ctx, name, stamp, fmt.Sprintf("bytes=%d-", offset))
}

// ReadRange implements files.Ranger.
func (l *Location) ReadRange(ctx context.Context, name, stamp string, offset int64, into []byte) error {
	body, err := l.get(ctx, name, stamp, fmt.Sprintf("bytes=%d-%d", offset, offset+int64(len(into))-1))
	if err != nil {
		return err
	}
	defer body.Close()
	_, err = io.ReadFull(body, into)
	return err
}

func (l *Location) get(ctx context.Context, name, stamp, byteRange string) (io.ReadCloser, error) {
	key, err := l.key(name)
	if err != nil {
		return nil, err
	}
	tag, version, versioned := strings.Cut(stamp, " ")
	input := &s3.GetObjectInput{Bucket: &l.bucket, Key: &key, IfMatch: &tag, Range: &byteRange}
	if versioned {
		input.VersionId = &version
	}
	object, err := l.client.GetObject(ctx, input)
	if err == nil {
		return object.Body, nil
	}
	switch status(err) {
	case http.StatusRequestedRangeNotSatisfiable:
		return http.NoBody, nil
	case http.StatusPreconditionFailed, http.StatusNotFound:
		err = files.ErrChanged
	}
	return nil, l.explain("read", key, err)
}

// Glob implements files.Location.
func (l *Location) Glob(ctx context.Context, pattern string) ([]string, error) {
	keyPattern, err := l.key(pattern)
	if err != nil {
		return nil, err
	}
	pattern = strings.TrimPrefix(keyPattern, l.prefix)
	if _, err := path.Match(pattern, ""); err != nil {
		return nil, fmt.Errorf("%s: %w", pattern, err)
	}
	fixed := l.prefix + pattern[:strings.IndexAny(pattern+"*", `*?[\`)]
	var matches []string
	pages := s3.NewListObjectsV2Paginator(l.client, &s3.ListObjectsV2Input{Bucket: &l.bucket, Prefix: &fixed})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, l.explain("read", keyPattern, err)
		}
		for _, object := range page.Contents {
			name := strings.TrimPrefix(aws.ToString(object.Key), l.prefix)
			// The AWS console makes a folder as an empty object whose key ends in a slash.
			if strings.HasSuffix(*object.Key, "/") || !files.Matches(pattern, name) {
				continue
			}
			if _, err := l.key(name); err == nil {
				matches = append(matches, name)
			}
		}
	}
	return matches, nil
}

func (l *Location) key(name string) (string, error) {
	if slices.Contains(strings.Split(name, "/"), "..") {
		return "", fmt.Errorf("%s leads out of its connection", name)
	}
	return l.prefix + strings.TrimPrefix(strings.TrimPrefix(name, "./"), "/"), nil
}

func info(size *int64, tag, version *string, modified *time.Time) files.Info {
	stamp := aws.ToString(tag)
	// Without versioning, every object's version is "null".
	if id := aws.ToString(version); id != "" && id != "null" {
		stamp += " " + id
	}
	return files.Info{Size: aws.ToInt64(size), Stamp: stamp, Modified: aws.ToTime(modified)}
}

func (l *Location) explain(op, key string, err error) error {
	_, noBucket := errors.AsType[*types.NoSuchBucket](err)
	switch code := status(err); {
	case noBucket:
		err = errors.New("there is no such bucket")
	case code == http.StatusNotFound:
		err = fs.ErrNotExist
	case code == http.StatusMovedPermanently:
		err = errors.New("the bucket is in another region: add ?region=NAME to the connection")
	case code == http.StatusForbidden:
		err = fmt.Errorf("access is denied (a stack reads only the buckets that its settings name, "+
			"and writes only to its writable_buckets): %w", err)
	}
	return &fs.PathError{Op: op, Path: "s3://" + l.bucket + "/" + key, Err: err}
}

func status(err error) int {
	if response, ok := errors.AsType[*awshttp.ResponseError](err); ok {
		return response.HTTPStatusCode()
	}
	return 0
}
