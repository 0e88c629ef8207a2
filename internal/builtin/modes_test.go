package builtin

import (
	"testing"

	"github.com/onceward/onceward/internal/workflow/workflowtest"
)

func TestAKeysModeIsPartOfEveryPlainDestination(t *testing.T) {
	const keyed = "name: job\nowner: ops\nkey: k\n"
	for kind, file := range map[string]string{
		"http":  keyed + `steps: [{name: s, http: {url: "https://api.example.com/x", headers: {Authorization: "Bearer ${KEY}"}}}]`,
		"model": keyed + `steps: [{name: s, model: {name: m, endpoint: "https://api.example.com/v1", key: "${KEY}", instructions: Sort., input: "{{ k }}", choices: [a, b]}}]`,
		"relay": "name: job\nowner: ops\n" + `steps: [{name: s, relay: {url: "https://api.example.com", allow: [POST /x], headers: {Authorization: "Bearer ${KEY}"}}}]`,
	} {
		w := workflowtest.Parse(t, file, Kinds()...)
		for key, want := range map[string]string{"sk_test_Ab12": "test-mode", "sk_live_Ab12": "live-mode", "Ab12Cd34": ""} {
			t.Setenv("KEY", key)
			if got := w.Destination("s"); got.Host() != "api.example.com" || got.Place() != want {
				t.Errorf("%s with %s goes to %s", kind, key, got)
			}
		}
	}
}
