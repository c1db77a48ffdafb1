package main

type doctorCommands struct{}
