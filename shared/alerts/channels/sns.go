package channels

import (
	"context"
	"errors"
	"strings"
	"unicode"

	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/sns"

	"github.com/weir-etl/weir/shared/alerts"
	"github.com/weir-etl/weir/shared/spec"
)

// SNS refuses more than these many bytes.
const (
	maxTopicSubject = 99
	maxTopicMessage = 256_000
)

// publish finds credentials as every AWS tool does. The region is the topic's.
func (s Sender) publish(ctx context.Context, channel spec.Channel, alert alerts.Alert) error {
	text, err := s.Resolve(ctx, channel.SNS)
	if err != nil {
		return err
	}
	topic, err := arn.Parse(strings.TrimSpace(text))
	if err != nil || topic.Service != "sns" || topic.Region == "" {
		return errors.New("the topic is not valid: write arn:aws:sns:REGION:ACCOUNT:NAME")
	}
	settings, err := config.LoadDefaultConfig(ctx, config.WithRegion(topic.Region))
	if err != nil {
		return err
	}
	// Not every page of AWS's manual allows a subject beyond ASCII, and a refused alert would never arrive.
	title := strings.Map(func(r rune) rune {
		if r > unicode.MaxASCII {
			return '?'
		}
		return r
	}, subject(alert, maxTopicSubject))
	_, err = sns.NewFromConfig(settings).Publish(ctx, &sns.PublishInput{
		TopicArn: new(topic.String()), Subject: &title, Message: new(cut(body(alert), maxTopicMessage)),
	})
	return err
}
