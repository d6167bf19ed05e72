import loopback  # noqa: F401

import json
import sys

from deepagents import create_deep_agent
from langchain.agents.middleware import TodoListMiddleware
from langchain_openai import ChatOpenAI

agent = create_deep_agent(
    model=ChatOpenAI(model="scripted"),
    system_prompt="You lead.",
    middleware=[TodoListMiddleware()],
    subagents=[{"name": "researcher", "description": "Looks things up.", "system_prompt": "You research."}],
)

try:
    state = agent.invoke({"messages": [{"role": "user", "content": sys.argv[1]}]})
    print(json.dumps({"answer": state["messages"][-1].text, "todos": state.get("todos")}))
except Exception as error:
    print(json.dumps({"error": str(error)}))
