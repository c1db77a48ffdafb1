apiVersion: v2
name: turnfold
description: Conversation state for LLM agents, on an existing NATS JetStream cluster
type: application
version: 0.2.0
