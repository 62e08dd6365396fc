package emulator

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
)

// call is one request to AWS.
type call struct {
	operation  string
	needs      []permission
	writeUnits int
	message    *Message
}

type permission struct{ action, resource string }

// authorize refuses a call as IAM would.
func (f *Function) authorize(c call, w http.ResponseWriter) bool {
	f.stack.count(c.operation, 1)
	f.stack.count(WriteUnits, c.writeUnits)
	for _, need := range c.needs {
		if !f.policy.allows(need) {
			message := fmt.Sprintf("%s is not authorized to perform %s on %s", f.name, need.action, need.resource)
			f.stack.deny(message)
			w.WriteHeader(http.StatusForbidden)
			_ = json.NewEncoder(w).Encode(map[string]string{"__type": "AccessDeniedException", "message": message})
			return false
		}
	}
	if c.message != nil {
		f.stack.publish(*c.message)
	}
	return true
}

// qualifier ends a version's ARN. IAM judges a version by its machine's ARN.
var qualifier = regexp.MustCompile(`:\d+$`)

// describeCall works out what IAM asks of a request. What it does not know needs a permission that nobody has.
func describeCall(service string, r *http.Request, body []byte, account string) call {
	if service == "s3" {
		return describeS3(r)
	}
	if service == "sns" {
		form, _ := url.ParseQuery(string(body))
		action := "sns:" + form.Get("Action")
		message := Message{form.Get("TopicArn"), form.Get("Subject"), form.Get("Message")}
		return call{operation: action, needs: []permission{{action, message.Topic}}, message: &message}
	}
	var input struct {
		TableName, SecretID, KeyID, Name, RoleArn             string
		StateMachineArn, StateMachineVersionArn, ExecutionArn string
		Publish                                               bool
		TransactItems                                         []map[string]struct {
			TableName string
			Item      json.RawMessage
		}
	}
	_, operation, _ := strings.Cut(r.Header.Get("X-Amz-Target"), ".")
	c := call{operation: service + ":" + operation}
	need := func(action, resource string) { c.needs = append(c.needs, permission{action, resource}) }
	arn := func(resource string) string {
		return "arn:aws:" + service + ":" + Region + ":" + account + ":" + resource
	}
	switch err := json.Unmarshal(body, &input); {
	case err == nil && operation == "TransactWriteItems":
		for _, item := range input.TransactItems {
			for kind, write := range item {
				need("dynamodb:"+kind+"Item", arn("table/"+write.TableName))
				// The item is larger as JSON than as stored, so this errs on the high side.
				c.writeUnits += 2 * (1 + len(write.Item)/1024)
			}
		}
	case err == nil && service == "dynamodb":
		need(c.operation, arn("table/"+input.TableName))
	case err == nil && service == "secretsmanager":
		need(c.operation, arn("secret:"+input.SecretID+"-Ab12Cd"))
	case err == nil && service == "kms":
		need(c.operation, input.KeyID)
	case err == nil && strings.HasPrefix(operation, "SendTask"):
		need(c.operation, "*")
	case err == nil && service == "states":
		machine := cmp.Or(input.StateMachineArn, input.StateMachineVersionArn, arn("stateMachine:"+input.Name))
		need(c.operation, cmp.Or(input.ExecutionArn, qualifier.ReplaceAllString(machine, "")))
		if input.Publish {
			need("states:PublishStateMachineVersion", machine)
		}
		if input.RoleArn != "" {
			need("iam:PassRole", input.RoleArn)
		}
	default:
		need("unknown:"+c.operation, r.URL.Path)
	}
	return c
}

func describeS3(r *http.Request) call {
	query := r.URL.Query()
	action := "unknown:" + r.Method
	switch reads := r.Method == http.MethodGet || r.Method == http.MethodHead; {
	case reads && query.Has("list-type"):
		action = "s3:ListBucket"
	case reads && query.Has("versionId"):
		action = "s3:GetObjectVersion"
	case reads:
		action = "s3:GetObject"
	case query.Get("x-id") == "AbortMultipartUpload":
		action = "s3:AbortMultipartUpload"
	case query.Get("x-id") == "PutObject", query.Get("x-id") == "CopyObject",
		query.Has("uploads"), query.Has("uploadId"):
		action = "s3:PutObject"
	case query.Get("x-id") == "DeleteObject" && !query.Has("versionId"):
		action = "s3:DeleteObject"
	}
	needs := []permission{{action, "arn:aws:s3:::" + strings.Trim(r.URL.Path, "/")}}
	if source := r.Header.Get("X-Amz-Copy-Source"); source != "" {
		needs = append(needs, permission{"s3:GetObject", "arn:aws:s3:::" + source})
	}
	return call{operation: action, needs: needs}
}
