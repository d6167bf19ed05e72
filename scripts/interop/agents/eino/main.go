// Runs Eino's DeepAgent on one prompt and prints the outcome as JSON.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"strings"

	"github.com/cloudwego/eino-ext/components/model/openai"
	"github.com/cloudwego/eino/adk"
	"github.com/cloudwego/eino/adk/prebuilt/deep"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func dialLoopback(ctx context.Context, network, address string) (net.Conn, error) {
	if !strings.HasPrefix(address, "127.0.0.1:") {
		return nil, fmt.Errorf("blocked a connection to %s", address)
	}
	return new(net.Dialer).DialContext(ctx, network, address)
}

func main() {
	http.DefaultTransport = &http.Transport{DialContext: dialLoopback}
	ctx := context.Background()
	outcome := map[string]any{}

	model := must(openai.NewChatModel(ctx, &openai.ChatModelConfig{
		Model:      "scripted",
		BaseURL:    os.Getenv("OPENAI_BASE_URL"),
		APIKey:     os.Getenv("OPENAI_API_KEY"),
		HTTPClient: http.DefaultClient,
	}))
	researcher := must(adk.NewChatModelAgent(ctx, &adk.ChatModelAgentConfig{
		Name: "researcher", Description: "Looks things up.", Instruction: "You research.", Model: model,
	}))
	// The list is a session value, which can be read only from inside the run.
	var todos any
	readTodos := adk.AgentMiddleware{AfterChatModel: func(ctx context.Context, _ *adk.ChatModelAgentState) error {
		todos, _ = adk.GetSessionValue(ctx, deep.SessionKeyTodos)
		return nil
	}}
	agent := must(deep.New(ctx, &deep.Config{
		Name:        "main",
		Instruction: "You lead.",
		ChatModel:   model,
		SubAgents:   []adk.Agent{researcher},
		Middlewares: []adk.AgentMiddleware{readTodos},
	}))

	events := adk.NewRunner(ctx, adk.RunnerConfig{Agent: agent, EnableStreaming: true}).Query(ctx, os.Args[1])
	for event, ok := events.Next(); ok; event, ok = events.Next() {
		if event.Err != nil {
			outcome = map[string]any{"error": event.Err.Error()}
		} else if event.Output != nil && event.Output.MessageOutput != nil {
			if message, err := event.Output.MessageOutput.GetMessage(); err == nil {
				outcome["answer"] = message.Content
			}
		}
	}
	outcome["todos"] = todos
	fmt.Println(string(must(json.Marshal(outcome))))
}
