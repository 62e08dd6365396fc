package emulator

import (
	"net/http"
	"net/http/httptest"
)

// Mishap is what befalls a call to DynamoDB. Its zero value is nothing.
type Mishap int

const (
	// Throttled refuses the call.
	Throttled Mishap = iota + 1
	// ReplyLost carries the call out, and then hangs up.
	ReplyLost
)

const transact = "DynamoDB_20120810.TransactWriteItems"

// serveDynamo lets one call through at a time, as moto's DynamoDB is not safe for more. moto also ignores the request
// token, by which DynamoDB answers a repeated transaction as it did the first.
func (e *Emulator) serveDynamo(w http.ResponseWriter, r *http.Request, body []byte, caller *Function) {
	var mishap Mishap
	writes := r.Header.Get("X-Amz-Target") == transact
	if caller != nil {
		if faults := caller.stack.faults.Load(); faults != nil && faults.Dynamo != nil {
			mishap = faults.Dynamo(writes)
		}
	}
	if mishap == Throttled {
		http.Error(w, `{"__type": "ThrottlingException", "message": "the test throttled this request"}`,
			http.StatusBadRequest)
		return
	}
	e.dynamo.Lock()
	defer e.dynamo.Unlock()
	switch repeated := writes && e.unanswered[string(body)]; {
	case mishap == ReplyLost:
		if !repeated {
			reply := httptest.NewRecorder()
			e.proxy.ServeHTTP(reply, r)
			e.unanswered[string(body)] = reply.Code == http.StatusOK
		}
		panic(http.ErrAbortHandler)
	case repeated:
		_, _ = w.Write([]byte("{}"))
	default:
		e.proxy.ServeHTTP(w, r)
	}
}
