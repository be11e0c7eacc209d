<template>
  <main>
    <h1>Hello</h1>
  </main>
</template>
