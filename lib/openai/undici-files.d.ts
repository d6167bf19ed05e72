declare module 'undici/lib/dispatcher/*' {
  export { Agent as default } from 'undici';
}
