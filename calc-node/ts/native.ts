// The native half, as src/lib.rs defines it. Values and errors cross as JSON.

export interface Stop {
  stop(): void;
}

export interface Handle {
  vary(variation: string): Handle;
  agent(): string;
  call(name: string, input: string): string;
  wait(name: string, input: string, stop: Stop): Promise<string>;
}

export const native: {
  Handle: new (options: string) => Handle;
  Stop: new () => Stop;
} = require("./calc.node");
