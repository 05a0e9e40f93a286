package kafault

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
)

// Fields are the keys of a rule, the options of a scope or the arguments of a scenario.
type Fields map[string]any

type answer struct {
	ID                                  json.RawMessage
	Cursor                              int64
	Error, Verdict, Run, State, Message string
	Records                             struct{ Handled int }
}

func (p *proxy) request(method, path string, fields Fields) ([]byte, error) {
	var body []byte
	query := url.Values{}
	if method == http.MethodPost {
		var err error
		if body, err = json.Marshal(merged(fields)); err != nil {
			return nil, err
		}
	} else {
		for key, value := range fields {
			query.Set(key, fmt.Sprint(value))
		}
	}
	request, err := http.NewRequest(method, p.Control+"/v1"+path+"?"+query.Encode(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	if token := os.Getenv("KAFAULT_CONTROL_TOKEN"); token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode < http.StatusMultipleChoices {
		return content, err
	}
	var refusal answer
	if json.Unmarshal(content, &refusal) != nil {
		refusal.Error = response.Status
	}
	return nil, errors.New(refusal.Error)
}

func merged(all ...Fields) Fields {
	sum := Fields{}
	for _, fields := range all {
		for key, value := range fields {
			sum[key] = value
		}
	}
	return sum
}
