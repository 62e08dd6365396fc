package s3

import (
	"bytes"
	"context"
	"crypto/md5"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/url"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
)

const (
	// partSize is the most that an upload holds in memory. With S3's 10,000 parts, it allows 156 GB.
	partSize = 16 << 20
	// copySize is the most that one request copies.
	copySize = 1 << 30
)

// Put implements files.Location.
func (l *Location) Put(ctx context.Context, name string, content io.Reader) error {
	key, err := l.key(name)
	if err != nil {
		return err
	}
	var part bytes.Buffer
	fill := func() error {
		part.Reset()
		_, err := part.ReadFrom(io.LimitReader(content, partSize))
		return err
	}
	if err := fill(); err != nil {
		return err
	}
	if part.Len() < partSize {
		input := &s3.PutObjectInput{Bucket: &l.bucket, Key: &key, Body: bytes.NewReader(part.Bytes())}
		if _, err := l.client.PutObject(ctx, input); err != nil {
			return l.explain("write", key, err)
		}
		return nil
	}
	return l.inParts(ctx, key, func(upload *string, number int32) (*string, bool, error) {
		// Every store that speaks S3 checks a part by its MD5. They differ on the newer checksums.
		sum := md5.Sum(part.Bytes())
		sent, err := l.client.UploadPart(ctx, &s3.UploadPartInput{
			Bucket: &l.bucket, Key: &key, UploadId: upload, PartNumber: &number, Body: bytes.NewReader(part.Bytes()),
			ContentMD5: new(base64.StdEncoding.EncodeToString(sum[:])),
		}, func(options *s3.Options) {
			options.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
		})
		if err != nil {
			return nil, false, l.explain("write", key, err)
		}
		err = fill()
		return sent.ETag, part.Len() > 0, err
	})
}

// inParts makes an object of the parts that send adds, or leaves nothing.
func (l *Location) inParts(
	ctx context.Context, key string, send func(upload *string, number int32) (tag *string, more bool, err error),
) (err error) {
	upload, err := l.client.CreateMultipartUpload(ctx, &s3.CreateMultipartUploadInput{Bucket: &l.bucket, Key: &key})
	if err != nil {
		return l.explain("write", key, err)
	}
	defer func() {
		if err != nil {
			cleanup, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
			defer cancel()
			// The first error is the one to report.
			_, _ = l.client.AbortMultipartUpload(cleanup, &s3.AbortMultipartUploadInput{
				Bucket: &l.bucket, Key: &key, UploadId: upload.UploadId,
			})
		}
	}()
	var parts []types.CompletedPart
	for more := true; more; {
		part := types.CompletedPart{PartNumber: new(int32(len(parts) + 1))}
		if part.ETag, more, err = send(upload.UploadId, *part.PartNumber); err != nil {
			return err
		}
		parts = append(parts, part)
	}
	_, err = l.client.CompleteMultipartUpload(ctx, &s3.CompleteMultipartUploadInput{
		Bucket: &l.bucket, Key: &key, UploadId: upload.UploadId,
		MultipartUpload: &types.CompletedMultipartUpload{Parts: parts},
	})
	if err != nil {
		return l.explain("write", key, err)
	}
	return nil
}

// Rename implements files.Location. It copies within the bucket, and then deletes.
func (l *Location) Rename(ctx context.Context, from, to string) error {
	info, err := l.Stat(ctx, from)
	if err != nil {
		return err
	}
	key, err := l.key(to)
	old, _ := l.key(from) // Stat has checked it
	if err != nil || key == old {
		return err
	}
	tag, _, _ := strings.Cut(info.Stamp, " ")
	source := l.bucket + "/" + strings.NewReplacer("+", "%20", "%2F", "/").Replace(url.QueryEscape(old))
	if info.Size <= copySize {
		input := &s3.CopyObjectInput{Bucket: &l.bucket, Key: &key, CopySource: &source, CopySourceIfMatch: &tag}
		if _, err := l.client.CopyObject(ctx, input); err != nil {
			return l.explain("write", key, err)
		}
		return l.Remove(ctx, from)
	}
	err = l.inParts(ctx, key, func(upload *string, number int32) (*string, bool, error) {
		end := min(int64(number)*copySize, info.Size)
		copied, err := l.client.UploadPartCopy(ctx, &s3.UploadPartCopyInput{
			Bucket: &l.bucket, Key: &key, UploadId: upload, PartNumber: &number,
			CopySource: &source, CopySourceIfMatch: &tag,
			CopySourceRange: new(fmt.Sprintf("bytes=%d-%d", int64(number-1)*copySize, end-1)),
		})
		if err != nil {
			return nil, false, l.explain("write", key, err)
		}
		return copied.CopyPartResult.ETag, end < info.Size, nil
	})
	if err != nil {
		return err
	}
	return l.Remove(ctx, from)
}

// Remove implements files.Location.
func (l *Location) Remove(ctx context.Context, name string) error {
	key, err := l.key(name)
	if err != nil {
		return err
	}
	if _, err := l.client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &l.bucket, Key: &key}); err != nil {
		return l.explain("delete", key, err)
	}
	return nil
}

// SetModified fails, since an object's time is that of its upload.
func (*Location) SetModified(context.Context, string, time.Time) error { return errors.ErrUnsupported }
